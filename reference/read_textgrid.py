"""Prints the labelled intervals that praatio finds in a TextGrid, as JSON."""

import json
import sys

from praatio.textgrid import openTextgrid

grid = openTextgrid(sys.argv[1], includeEmptyIntervals=False, reportingMode="error")
print(json.dumps({tier.name: tier.entries for tier in grid.tiers}))
