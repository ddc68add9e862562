// MIN and MAX, as <sys/param.h> and Foundation give them.
#pragma once
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define MAXPATHLEN PATH_MAX
