"""The benchmarks. To add one, write a generator of table rows and list it in benchmarks.py."""
