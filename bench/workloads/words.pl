# Counts and sorts random words: hashes, regular expressions and a sort that calls back into Perl.
use strict;
use warnings;

srand 1;
my $text = join ' ', map { sprintf '%x', rand 1 << 18 } 1 .. 300_000;
for (1 .. 2) {
    my %count;
    $count{$1}++ while $text =~ /(\w+)/g;
    my @ranked = sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count;
}
