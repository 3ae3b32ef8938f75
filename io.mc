##############################################################################
# MC-shell I/O capture file.
# Creation Date and Time:  Sat Dec 26 08:44:45 2026

##############################################################################
Hello world from PE 0
Vnm_tstart: starting timer 26 (APBS WALL CLOCK)..
