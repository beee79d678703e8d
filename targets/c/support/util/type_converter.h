/* DO_CONVERT(A, B, x) calls your function `convert__A_to__B(x)`. A and B may be type parameters. */
#ifndef TYPE_CONVERTER_H
#define TYPE_CONVERTER_H

#define PASTE(left, right) left##right
/* The second step lets type parameters, which are macros, expand before they are joined. */
#define DO_CONVERT(from, to, value) RESOLVE(from, to, value)
#define RESOLVE(from, to, value) convert__##from##_to__##to(value)

#endif
