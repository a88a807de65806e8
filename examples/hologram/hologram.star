def main(points, *, width = 1024, height = 1024, pitch = 8.0, wavelength = 532.0, contrast = 64.0):
    """Compute the fringes of an in-line hologram of points of light.

    Args:
        points: An npy array of shape [n, 4]: x, y and z in millimetres, then amplitude.
        width: In pixels.
        height: In pixels.
        pitch: The distance between pixels, in micrometres.
        wavelength: Of the light, in nanometres.
        contrast: The grey levels by which the fringes swing.

    Returns:
        hologram: One 8-bit frame.
    """
    plates = zone_plates(points, n = points.height, pitch = pitch, wavelength = wavelength, contrast = contrast)
    return {"hologram": fringes(plates, width = width, height = height)}
