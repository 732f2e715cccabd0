"""Programs that join pmo to other libraries. Run each with `python3 -m`."""
