"""One individual's brain as data, apart from any world."""

from collections.abc import Mapping
from typing import Any

import attrs

from alifekit.core.errors import SetupError
from alifekit.core.mind import Brain
from alifekit.core.parameters import Rule, parameter
from alifekit.core.plugin import Plugin, expect
from alifekit.core.registry import register


@register("saved-brain")
@attrs.frozen
class SavedBrain(Plugin):
    """A brain with what it has learned. As `populate(brain=...)`, every newborn starts with it.

    Args:
        brain: The brain plugin.
        contents: Its state. For a network, the weights by synapse name.
        missing: What a synapse gets if the body has it and `contents` does not: a weight, or
            `"keep"` for the one that it has. By default that is refused.
        extra: `"ignore"` drops the synapses that the body lacks. By default they are refused.
    """

    brain: Brain
    contents: Mapping[str, Any]
    missing: float | str | None = attrs.field(default=None, kw_only=True)
    extra: str = parameter("refuse", choices=("refuse", "ignore"), kw_only=True)

    def __attrs_post_init__(self) -> None:
        expect(self.brain, Brain, "brain")
        if self.missing not in (None, "keep"):
            try:
                Rule(float).check("missing", self.missing)
            except SetupError:
                raise SetupError(
                    f"missing must be a weight or 'keep', not {self.missing!r}."
                ) from None
