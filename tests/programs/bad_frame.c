/* Stack frames that the build must reject on the sample path. A macro selects one. */
void use_buffer(char *bytes);
void bad_frame(int size);

void bad_frame(int size)
{
#if defined(VLA)
	char bytes[size];
#elif defined(DYNAMIC)
	char *bytes = __builtin_alloca(size);
#elif defined(OVERSIZED)
	char bytes[4096];
#elif defined(REALIGNED)
	_Alignas(64) char bytes[64];
#else
	char bytes[64];
#endif

	bytes[0] = size;
	use_buffer(bytes);
}
