"""Tables made from a study's finished ranges: diagnostics, overlap, habitat and visits."""
