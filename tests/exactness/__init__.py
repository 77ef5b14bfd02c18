"""Checks the C++ core against references written independently, from the model's equations.

A new kernel or family needs one class in ``reference`` and one line in ``cases``. For a short run
that touches every block, as under a sanitizer, use ``-k "not enumeration and not geweke"``.
"""
