"""What the toolkits of all frameworks share. Nothing here imports a framework."""
