"""Each system's loader, system libraries, wheel policy and spelling of flags."""
