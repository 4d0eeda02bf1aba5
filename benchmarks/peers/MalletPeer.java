import cc.mallet.topics.ParallelTopicModel;
import cc.mallet.types.*;
import java.io.*;
import java.util.Scanner;
import java.util.logging.Level;

/**
 * MALLET's sampler, driven from standard input so that its sweeps can alternate with the others'.
 * A positive number runs that many sweeps; 0 asks for the log-likelihood; -1 replaces the file with
 * every token's topic. Each gets one line back.
 * Arguments: a file of big-endian ints (terms, documents, then each document's length and terms),
 * topics, alpha, beta, threads.
 */
public class MalletPeer {
    public static void main(String[] arguments) throws IOException {
        var file = new DataInputStream(new BufferedInputStream(new FileInputStream(arguments[0])));
        var alphabet = new Alphabet();
        for (int term = 0, terms = file.readInt(); term < terms; term++) {
            alphabet.lookupIndex("t" + term);
        }
        var documents = new InstanceList(alphabet, null);
        for (int left = file.readInt(); left > 0; left--) {
            int[] terms = new int[file.readInt()];
            for (int token = 0; token < terms.length; token++) terms[token] = file.readInt();
            documents.add(new Instance(new FeatureSequence(alphabet, terms), null, null, null));
        }

        ParallelTopicModel.logger.setLevel(Level.OFF);
        int topics = Integer.parseInt(arguments[1]);
        double alphaSum = topics * Double.parseDouble(arguments[2]);
        var model = new ParallelTopicModel(topics, alphaSum, Double.parseDouble(arguments[3]));
        model.setRandomSeed(0);
        model.setNumThreads(Integer.parseInt(arguments[4]));
        model.setOptimizeInterval(0);
        model.setTopicDisplay(0, 0);
        model.printLogLikelihood = false;
        model.addInstances(documents);

        var commands = new Scanner(System.in);
        for (int call = 1; commands.hasNextInt(); call++) {
            int sweeps = commands.nextInt();
            if (sweeps > 0) {
                model.setRandomSeed(call); // Each call would start the same stream again.
                model.setNumIterations(sweeps);
                model.estimate();
            }
            if (sweeps < 0) {
                var buffer = new BufferedOutputStream(new FileOutputStream(arguments[0]));
                try (var topicsFile = new DataOutputStream(buffer)) {
                    for (var document : model.getData()) {
                        var own = document.topicSequence;
                        for (int at = 0; at < own.size(); at++) {
                            topicsFile.writeInt(own.getIndexAtPosition(at));
                        }
                    }
                }
            }
            System.out.println(sweeps != 0 ? 0 : model.modelLogLikelihood() / model.totalTokens);
        }
    }
}
