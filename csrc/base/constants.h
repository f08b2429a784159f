/* Mathematical constants, which C11 does not define. */
#ifndef KFC_BASE_CONSTANTS_H
#define KFC_BASE_CONSTANTS_H

#define KFC_PI 3.14159265358979323846

#endif
