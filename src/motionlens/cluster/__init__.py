"""What a cluster adds: the image, the site's profile, ranks on GPUs, and checks of them all."""
