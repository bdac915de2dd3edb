/* Spins in a method of a class template in a namespace. */
#include "spin.h"

namespace shapes
{
template <typename T> struct Grid {
	NOIPA void fill(T)
	{
		spin(RUN_US);
	}
};
} // namespace shapes

int main()
{
	shapes::Grid<int>().fill(1);
	return 0;
}
