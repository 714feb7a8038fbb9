"""What a wheel holds and needs, compared with its tags and with the release's other wheels."""
