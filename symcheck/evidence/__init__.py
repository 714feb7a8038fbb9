"""Questions about files and logs: who defines this, who owns that, how was it built."""
