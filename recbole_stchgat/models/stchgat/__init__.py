"""STC-HGAT, with one module for each part of its paper."""
