S She go to school every days .
A 1 2|||Other|||goes|||REQUIRED|||-NONE-|||0
A 5 6|||Other|||day|||REQUIRED|||-NONE-|||0

S She go to school every days .
A 1 2|||Other|||goes|||REQUIRED|||-NONE-|||0
A 5 6|||Other|||day|||REQUIRED|||-NONE-|||0

S He bought new car yesterday .
A 2 2|||Other|||a|||REQUIRED|||-NONE-|||0

S He bought new car yesterday .
A 2 2|||Other|||a|||REQUIRED|||-NONE-|||0
A 2 2|||Other|||the|||REQUIRED|||-NONE-|||1

S We discussed about the plan .
A 2 3|||Other||||||REQUIRED|||-NONE-|||0

S The soup is too hot .
A -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||0

S The soup is too hot .
A -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||0

S They has been waited for hours .
A 1 4|||Other|||have been waiting|||REQUIRED|||-NONE-|||0

S I am agree with you .
A 1 2|||Other||||||REQUIRED|||-NONE-|||0

S This informations are useful .
A 1 2|||Other|||information|||REQUIRED|||-NONE-|||0
A 2 3|||Other|||is|||REQUIRED|||-NONE-|||0

S He is good in chess and like it .
A 3 4|||Other|||at|||REQUIRED|||-NONE-|||0
A 6 7|||Other|||likes||loves|||REQUIRED|||-NONE-|||0

S Always she arrives late .
A 0 2|||Other|||She always|||REQUIRED|||-NONE-|||0

S my friend live in london .
A 0 1|||Other|||My|||REQUIRED|||-NONE-|||0
A 2 3|||Other|||lives|||REQUIRED|||-NONE-|||0
A 4 5|||Other|||London|||REQUIRED|||-NONE-|||0

S The childs plays in garden .
A 1 2|||Other|||child|||REQUIRED|||-NONE-|||0
A 4 4|||Other|||the|||REQUIRED|||-NONE-|||0
A 1 2|||Other|||children|||REQUIRED|||-NONE-|||1
A 2 3|||Other|||play|||REQUIRED|||-NONE-|||1
A 4 4|||Other|||the|||REQUIRED|||-NONE-|||1

S It depend of the weather .
A 1 2|||Other|||depends|||REQUIRED|||-NONE-|||0
A 2 3|||Other|||on|||REQUIRED|||-NONE-|||0

S Nobody know the answer .
A 1 2|||Other|||knows|||REQUIRED|||-NONE-|||0
