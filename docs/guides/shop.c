/*
 * The example program of the guides. Two threads price orders and write them to a shared journal.
 * usage: shop [ORDER_COUNT]
 * With -DSORTED_CATALOG, products are found by binary search instead of linear search.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int PRODUCT_COUNT = 20000;
constexpr int ITEMS_PER_ORDER = 100;
constexpr int JOURNAL_WRITE_US = 300;

struct shop {
	int product_ids[PRODUCT_COUNT];
	long order_count;
	pthread_mutex_t journal_lock;
	double revenue;
};

[[gnu::noinline]] static int find_product(const struct shop *shop, int product_id)
{
	int index = 0;

#ifdef SORTED_CATALOG
	for (int step = 1 << 14; step; step /= 2)
		if (index + step < PRODUCT_COUNT && shop->product_ids[index + step] <= product_id)
			index += step;
#else
	while (shop->product_ids[index] != product_id)
		index++;
#endif
	return index;
}

[[gnu::noinline]] static double compute_tax(double price)
{
	double tax = 0;

	for (int bracket = 1; bracket <= 1000; bracket++)
		tax += price / (bracket + 100.0);
	return tax;
}

[[gnu::noinline]] static double price_order(const struct shop *shop, unsigned *seed)
{
	double total = 0;

	for (int item = 0; item < ITEMS_PER_ORDER; item++) {
		double price = find_product(shop, rand_r(seed) % PRODUCT_COUNT);

		total += price + compute_tax(price);
	}
	return total;
}

[[gnu::noinline]] static void write_journal(struct shop *shop, double total)
{
	pthread_mutex_lock(&shop->journal_lock);
	shop->revenue += total;
	usleep(JOURNAL_WRITE_US); /* simulates a slow disk */
	pthread_mutex_unlock(&shop->journal_lock);
}

static void *serve_orders(void *argument)
{
	struct shop *shop = argument;
	unsigned seed = 1;

	for (long order = 0; order < shop->order_count; order++)
		write_journal(shop, price_order(shop, &seed));
	return nullptr;
}

int main(int argc, char **argv)
{
	struct shop shop = { .order_count = argc > 1 ? strtol(argv[1], nullptr, 10) : 2000,
			     .journal_lock = PTHREAD_MUTEX_INITIALIZER };
	pthread_t worker;

	for (int index = 0; index < PRODUCT_COUNT; index++)
		shop.product_ids[index] = index;
	if (pthread_create(&worker, nullptr, serve_orders, &shop))
		return 1;
	serve_orders(&shop);
	return pthread_join(worker, nullptr);
}
