"""Side-by-side measurements and the papers' tables. Run each as `python -m benchmarks.NAME`."""
