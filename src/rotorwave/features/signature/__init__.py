"""What an emitter does in time and how wide it is, whatever its channel and the receiver."""
