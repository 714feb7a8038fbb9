PYTHON ?= python3
LDLIBS += -fopenmp  # delete this line, and symcheck stops the build

# Without this, the next `make` would find the broken file up to date.
.DELETE_ON_ERROR:

threads.so: threads.c Makefile
	$(CC) -shared -fPIC $(shell symcheck flags python --cflags --python $(PYTHON)) $< -o $@ $(LDLIBS)
	symcheck $@ --python $(PYTHON)
