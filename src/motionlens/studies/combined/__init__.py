"""The experiment that neither paper ran: DeltaDirect's loss, crossed with motion tags."""
