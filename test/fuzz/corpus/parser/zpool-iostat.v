I7              capacity     operations     bandwidth 
pool        alloc   free   read  write   read  write
----------  -----  -----  -----  -----  -----  -----
vault       1.72T  1.90T     32    225  1.12M  7.36M
  mirror    1.72T  1.90T     32    142  1.12M  6.11M
    c2t0d0      -      -     19     66   518K  2.80M
    c2t1d0      -      -     13     76   628K  3.31M
logs            -      -      -      -      -      -
  c3t0d0    5.18M  15.5G      0     83      0  1.25M
cache           -      -      -      -      -      -
  c3t1d0    75.7G  36.1G     28     76   919K  2.42M
----------  -----  -----  -----  -----  -----  -----
              capacity     operations     bandwidth 
pool        alloc   free   read  write   read  write
----------  -----  -----  -----  -----  -----  -----
vault       1.72T  1.90T    160  1.96K  3.72M  93.4M
  mirror    1.72T  1.90T    160  1.34K  3.72M  57.1M
    c2t0d0      -      -     99    650  1.63M  28.5M
    c2t1d0      -      -     61    723  2.09M  28.6M
logs            -      -      -      -      -      -
  c3t0d0    5.18M  15.5G      0    634      0  36.2M
cache           -      -      -      -      -      -
  c3t1d0    75.7G  36.1G    321   