// With -DDEFINES=name, a library that has one function. With -DCALLS=name, a user of it.
// These stand in for Python 2.7, for cuDNN, and for extensions built against them.
extern "C" {
#ifdef DEFINES
int DEFINES() { return 0; }
#else
int CALLS();
int run() { return CALLS(); }
#endif
}
