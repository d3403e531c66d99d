"""What the pages of NMF Explorer share."""
