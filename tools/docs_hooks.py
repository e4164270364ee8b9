"""MkDocs hooks. They add the README, the API reference, and every file that a page links to.

The pages link to the repository's own files, so that they also read well where the code is.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

import alifekit as ak

ROOT = Path(__file__).resolve().parent.parent
LINK = re.compile(r"(?<=\]\()(?!http|#)[^)#]+")
SOURCES = {}  # Each page's address in the site, and the file that it comes from.
OWN = {  # Packages that have public names of their own.
    "lab": ak.lab.__all__,
    "rl": ["ParallelEnv", "CreatureEnv", "VectorEnv", "register"],
    "testing": ["check_plugin"],
}
PREFACE = """The first three sections are enough for most work. Any name not here is private.
The examples assume:

```python
import attrs
import numpy as np
import alifekit as ak
from alifekit.scenarios import garden
```"""
SHARED = "\n    options:\n      inherited_members: [observe, unobserve, observers, save]"
# Each topic's names and packages. A name goes under the first that has it.
TOPICS = {
    "The six interfaces": "World ObjectType Creature Genome Brain Learner",
    "Running a model": "GridWorld Individual Population view load compare evolve",
    "Your first plugin": "register Column parameter trait Event Scenario Ratio check_plugin",
    "More interfaces": "Drive Sense Action Aim LifeCycle Lobe LocalRule "
    "SynapticLearner Gene Selection Score Process CellWorld Observer Plugin",
    "Worlds": "worlds Space Page Kind ObjectKind",
    "Bodies": "bodies",
    "Brains": "brains neurons BrainView Layout Choice Number",
    "Learning": "learning Experience",
    "Population genetics": "genetics.measures Lineage read_lineage Ancestry",
    "Evolution by generations": "evolution",
    "Genes and genomes": "genetics.strands genetics NON_VIABLE",
    "Chemistry": "chemistry",
    "Watching, recording and experiments": "viewer pictures lab",
    "Reinforcement learning": "rl",
    "Files": "io SavedBrain load_brain",
    "Inside a hook": "core.state",
    "Plugins and engines": "core.registry core.parameters core.primitives use_engine",
    "Errors": "core.errors",
}


def address(path):
    if path.is_relative_to(ROOT / "docs"):
        return path.relative_to(ROOT / "docs").as_posix()
    name = path.relative_to(ROOT).as_posix().removesuffix(".md")
    return "index.md" if name == "README" else f"files/{name}.md"


def reference():
    public = [f"{module}.{name}" for name, module in ak._MODULES.items()]
    public += [f"alifekit.{package}.{name}" for package, names in OWN.items() for name in names]
    homes = (f"- `ak.{package}`: {', '.join(names)}" for package, names in OWN.items())
    lines = ["# API reference", PREFACE, "Each name is in `ak`, but for these:", "\n".join(homes)]
    for title, wanted in TOPICS.items():
        lines.append(f"## {title}")
        for word in wanted.split():
            found = [x for x in public if x.startswith(f"alifekit.{word}.")]
            for name in found or [next(x for x in public if x.endswith(f".{word}"))]:
                public.remove(name)
                lines.append(f"::: {name}" + SHARED * name.endswith((".World", ".Evolution")))
    if public:
        raise ValueError(f"These names have no topic in the API reference: {public}")
    return "\n\n".join(lines)


def on_files(files, config):
    files.append(File.generated(config, "api.md", content=reference()))
    SOURCES.clear()
    waiting = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    while waiting:
        if (name := address(path := waiting.pop())) in SOURCES or not path.is_file():
            continue
        SOURCES[name] = path
        if path.suffix == ".md":
            text = path.read_text(encoding="utf-8")
            waiting += [(path.parent / link).resolve() for link in LINK.findall(text)]
        if name not in files.src_uris:
            text = path.read_text(encoding="utf-8")
            listing = f"# {path.relative_to(ROOT).as_posix()}\n\n````\n{text}````\n"
            files.append(
                File.generated(config, name, content=text if path.suffix == ".md" else listing)
            )
    return files


def on_page_markdown(markdown, page, config, files):
    if (source := SOURCES.get(name := page.file.src_uri)) is None or source.suffix != ".md":
        return markdown

    def relink(match):
        target = address((source.parent / match[0]).resolve())
        return Path(os.path.relpath(target, Path(name).parent)).as_posix()

    return LINK.sub(relink, markdown)
