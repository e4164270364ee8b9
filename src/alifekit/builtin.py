"""Importing this registers every plugin that ships with alifekit."""

import alifekit
import alifekit.scenarios

for _name in dir(alifekit):
    getattr(alifekit, _name)
for _name in alifekit.scenarios.__all__:
    getattr(alifekit.scenarios, _name)
