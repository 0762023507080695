scale: paper
