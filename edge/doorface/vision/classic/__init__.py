"""The papers' detectors, AAM, searches and features. Only a profile that uses them loads them."""
