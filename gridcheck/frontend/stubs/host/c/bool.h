// Apart from the rest, because C code that does not ask for it may define its own `bool`.
#pragma once
#ifndef __cplusplus
#define bool _Bool
#define true 1
#define false 0
#endif
