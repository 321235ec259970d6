"""False-alarm and detection rates of every analysis, on the designs that real cohorts have.

Each module but `designs` and `runner` lists `CHECKS`. See `python -m benchmarks.calibration -h`.
"""
