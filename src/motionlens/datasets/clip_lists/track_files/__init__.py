"""Reading the tracks that labelling tools write: MOT's text, CVAT's XML and COCO video."""
