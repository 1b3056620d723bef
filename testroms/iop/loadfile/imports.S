#include "imports.h"

common_libraries
library modload, 0x101
    import 7, LoadStartModule
endlibrary
