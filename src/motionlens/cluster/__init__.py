"""What a cluster adds: the image, estimates of the cost, and checks of the site."""
