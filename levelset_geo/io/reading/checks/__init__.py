"""Checks on the fixes. They leave out a row only for a certain reason, and otherwise ask or add a note."""
