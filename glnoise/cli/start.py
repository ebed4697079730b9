"""A script imports this first, so that Ctrl-C works during its slow imports too."""

from glnoise.cli.interrupts import leave_at_once

leave_at_once()
