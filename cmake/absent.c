/* HDF5 links AWS's libraries to read from S3, and libzip links OpenSSL for passwords. dl4cpp does neither, so the
 * installed copies of those two call these in their place. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

/* libzip also seeds its hash tables by OpenSSL's RAND_bytes. */
int dl4cppRandomBytes(unsigned char* bytes, int count) { return getrandom(bytes, count, 0) == count; }

void dl4cppAbsent(void) {
  (void)fputs("dl4cpp: a bundled library asked for S3 or encryption, which are left out of it.\n", stderr);
  abort();
}
