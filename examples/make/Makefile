# Each target takes the lock. With --reentrant, one that another has called runs under
# its caller's lock, which is then not given up between the two.
LOCKED := cloudlock run --lock gs://acme-locks/database --wait 10m --reentrant --

.PHONY: migrate seed reset

migrate:
	$(LOCKED) ./migrate.sh

seed:
	$(LOCKED) ./seed.sh

# Under make -j the two would take turns, but in either order.
reset:
	$(LOCKED) $(MAKE) -j1 migrate seed
