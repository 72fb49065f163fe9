"""Which fixes count: cleaning, exclusions, suspect fixes, and the account of every row."""
