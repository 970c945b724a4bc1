"""The services that answer for a judge: one client, and a small profile of quirks for each vendor. Needs no Django."""

from calibration.providers.connections import Connections

PROVIDERS = Connections()
