"""What the estimators share: meshes and tiles, smoothing, thresholds, contours and clipping."""
