export PREPARED=yes
