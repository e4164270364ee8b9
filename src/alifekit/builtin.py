"""Importing this registers every plugin that ships with alifekit."""

import alifekit
import alifekit.scenarios

for _name in alifekit.__all__:
    getattr(alifekit, _name)
