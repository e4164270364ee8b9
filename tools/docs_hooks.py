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


def address(path):
    if path.is_relative_to(ROOT / "docs"):
        return path.relative_to(ROOT / "docs").as_posix()
    name = path.relative_to(ROOT).as_posix().removesuffix(".md")
    return "index.md" if name == "README" else f"files/{name}.md"


def reference():
    groups = {}
    for name, module in ak._MODULES.items():
        groups.setdefault(f"ak, from {module.split('.')[1]}", []).append(f"{module}.{name}")
    groups["ak.lab"] = [f"alifekit.lab.{name}" for name in ak.lab.__all__]
    groups["ak.rl"] = ["alifekit.rl.ParallelEnv", "alifekit.rl.CreatureEnv"]
    groups["ak.testing"] = ["alifekit.testing.check_plugin"]
    lines = ["# API reference", "With `import alifekit as ak`. Any other module is private."]
    for title, names in groups.items():
        lines += [f"## {title}", *(f"::: {name}" for name in names)]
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
