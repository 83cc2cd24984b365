// A token must not stand in the address bar, whether it is right or only nearly so.
history.replaceState(null, "", location.pathname);
