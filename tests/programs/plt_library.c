/* The shared library of plt.c. */
void before(void)
{
}
void tiny(void)
{
}
void after(void)
{
}
