"""Random life cycles under random faults, and a witness who holds the fabrics to the promise."""
