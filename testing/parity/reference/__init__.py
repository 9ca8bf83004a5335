"""inkwash's command line, carried out by diffusers, kornia, SciPy and OpenCV in f32."""
