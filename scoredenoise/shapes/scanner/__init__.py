"""Simulated lidars and depth cameras. Needs the `scanner` extra."""

from .campaigns import CAMPAIGNS
from .measuring import Scan
from .objects import SENSORS, scan
from .surveys import SURVEYS, random_scan

__all__ = ["CAMPAIGNS", "SENSORS", "SURVEYS", "Scan", "random_scan", "scan"]
