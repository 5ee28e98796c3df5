"""What the names of MONAI do. Its networks are read as source."""
