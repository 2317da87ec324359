import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Answers the questions in a file, one a line, in the form that agreement.py compares. */
public final class Probe {
    private Probe() {}

    public static void main(String[] arguments) throws Exception {
        List<String> calls = new ArrayList<>();
        var reactor = new NetworkPolicy.Reactor(action -> calls.add(
                action.verb() + " " + action.subject() + " " + action.to() + " " + action.by() + " " + action.rule()));
        StringBuilder out = new StringBuilder();
        for (String line : Files.readAllLines(Path.of(arguments[0]))) {
            String[] f = line.split("\t", -1);
            for (int i = 0; i < f.length; i++) {
                f[i] = f[i].equals("null") ? null : f[i];
            }
            Instant at = Instant.ofEpochSecond(Long.parseLong(f[4]));
            Map<String, Map<String, Double>> measured = new HashMap<>();
            measured.put("E0", f[8] == null ? Map.of() : Map.of("loss", Double.valueOf(f[8].replace("nan", "NaN"))));
            measured.put("box", f[9] == null ? Map.of() : Map.of("up", Double.valueOf(f[9])));
            calls.clear();
            reactor.observe(measured, at);
            var goals = NetworkPolicy.checkGoals(measured, at).stream().map(s -> s.subject() + " " + s.met()).toList();
            var context = new NetworkPolicy.Context(names(f[5]), names(f[6]), names(f[7]), reactor.inForce());
            Integer port = f[3] == null ? null : Integer.valueOf(f[3]);
            out.append(goals).append('\t').append(calls).append('\t').append(answer(() -> {
                var decision = NetworkPolicy.decide(f[0], f[1], f[2], port, at, context);
                return decision.action() + " " + decision.rule();
            })).append('\t').append(answer(() -> {
                var t = NetworkPolicy.treatment(f[0], f[1], f[2], port, at, context);
                return List.of(buckets(t.limits()), buckets(t.reservations()), buckets(t.quotas()), "" + t.precedence(),
                        t.routes().stream().map(r -> r + " " + r.via() + " " + r.avoiding()).toList(),
                        t.balances().stream().map(r -> r + " " + r.paths()).toList());
            })).append('\n');
        }
        System.out.print(out);
    }

    private static Set<String> names(String field) {
        return field == null ? null : Set.of(field);
    }

    private static List<String> buckets(List<NetworkPolicy.Bucket> buckets) {
        return buckets.stream().map(b -> b.rule() + " " + b.host() + " " + b.isReverse() + " " + whole(b.rule().bps())
                + " " + whole(b.rule().volumeBytes()) + " " + b.rule().period() + " " + whole(b.rule().thenBps())).toList();
    }

    private static Long whole(Double amount) {
        return amount == null ? null : Long.valueOf(amount.longValue());
    }

    private static Object answer(Supplier<Object> question) {
        try {
            return question.get();
        } catch (NetworkPolicy.UndecidableException error) {
            return "undecidable";
        } catch (IllegalArgumentException error) {
            return "refused: " + error.getMessage();
        }
    }
}
